"""Who may use the page: pairing codes, devices and their cookies."""
