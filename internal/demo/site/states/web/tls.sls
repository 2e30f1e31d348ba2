include:
  - web

/etc/nginx/tls:
  file.directory:
    - mode: '0700'
    - require:
      - pkg: nginx

tls-key:
  file.managed:
    - name: /etc/nginx/tls/site.key
    - contents_pillar: tls:private_key
    - mode: '0600'
    - require:
      - file: /etc/nginx/tls
    - watch_in:
      - service: nginx

extend:
  nginx:
    service.running:
      - reload: true
