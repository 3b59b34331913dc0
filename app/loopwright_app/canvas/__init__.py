"""The diagram as something to see and edit."""
