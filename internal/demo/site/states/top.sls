base:
  '*':
    - common
  'G@role:web':
    - web
  'G@role:db':
    - db
