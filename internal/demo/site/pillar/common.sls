domain: example.com
users:
  deploy: {}
  backup: {shell: /usr/sbin/nologin}
