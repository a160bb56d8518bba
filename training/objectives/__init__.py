"""What each network is trained to minimise."""
