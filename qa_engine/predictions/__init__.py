"""What is expected of the sequences: contact probability maps."""
