{% from 'web/map.jinja' import web with context %}

nginx:
  pkg.installed: []
  service.running:
    - enable: true
    - watch:
      - file: nginx-config

nginx-config:
  file.managed:
    - name: /etc/nginx/nginx.conf
    - source: salt://web/files/nginx.conf
    - template: jinja
    - context:
        web: {{ web | json }}
    - require:
      - pkg: nginx
