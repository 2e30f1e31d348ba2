postgresql-server:
  pkg.installed

/var/lib/pgsql/data/tuning.conf:
  file.managed:
    - contents: shared_buffers = {{ grains.mem_total // 4 }}MB
    - user: postgres
    - mode: '0600'
    - require:
      - pkg: postgresql-server

postgresql:
  service.running:
    - watch:
      - file: /var/lib/pgsql/data/tuning.conf
