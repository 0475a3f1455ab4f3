"""A trading game in the browser, on Earmark's public interface."""
