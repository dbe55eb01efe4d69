"""The jobs that users ask for, each assembled as a pipeline of stages."""
