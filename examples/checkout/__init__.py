"""A checkout over two databases, once orchestrated and once choreographed."""
