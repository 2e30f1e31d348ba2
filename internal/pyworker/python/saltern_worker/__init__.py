"""Runs a site's own Python for saltern's checks, on nothing but what saltern gives it."""
