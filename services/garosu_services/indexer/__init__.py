"""The one writer of the log. It takes the queue in order, and decides what each job does."""
