/etc/motd:
  file.managed:
    - source: salt://common/motd.jinja
    - template: jinja

{% for name, user in pillar.users.items() %}
user-{{ name }}:
  user.present:
    - name: {{ name }}
    - shell: {{ user.get('shell', '/bin/bash') }}
{% endfor %}
