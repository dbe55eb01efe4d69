"""The entropy decoder of version 1 files. Every constant here is frozen, and nothing writes this format any more."""
