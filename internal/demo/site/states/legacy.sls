# No top entry names this file.
telnet:
  pkg.removed
