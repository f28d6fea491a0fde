redoubt completion fish | source
