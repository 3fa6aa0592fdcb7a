"""What the command does: fit, validate and save; edit; predict a file. Each returns data, and never prints."""
