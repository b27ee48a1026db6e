"""What every model shares between its design and its result: threads, Newton, covariance."""
