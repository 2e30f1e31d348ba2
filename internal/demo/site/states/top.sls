base:
  '*':
    - common
  'G@role:web':
    - web.tls
  'G@role:db':
    - db
