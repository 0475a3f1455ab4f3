"""The methods of the clients and the rows that they return, a module for each subject."""
