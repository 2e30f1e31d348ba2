web:
  port: 8080
tls:
  private_key: not-a-real-key
