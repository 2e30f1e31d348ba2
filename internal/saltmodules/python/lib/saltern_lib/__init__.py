"""What saltern's modules for Salt share."""
