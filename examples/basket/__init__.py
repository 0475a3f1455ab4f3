"""A saga that funds an account and buys a basket of shares."""
