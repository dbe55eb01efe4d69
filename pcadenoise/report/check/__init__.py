"""The figures and page that show whether denoising worked."""
