"""What only `make play` needs: a private database, and a made-up market."""
