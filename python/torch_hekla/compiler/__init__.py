"""The back end of `torch.compile`. It is installed when a program first imports the compiler."""
