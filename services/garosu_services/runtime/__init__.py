"""What the services share: settings, transports, metrics and the life of a process."""
