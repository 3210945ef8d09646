"""Samples on several PostgreSQL servers, which the store's own server reaches through postgres_fdw."""
