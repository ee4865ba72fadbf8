# Frozen: every release must keep reading this file.
enabled: true
require_approval: false
executable_roots: [/usr, /bin]
allowed_executables: ["*"]
blocked_executables: [nc]
block_setuid: true
block_shells: false
block_inline_code: false
max_arguments: 99
max_argument_length: 9999
blocked_argument_patterns: ["^--unsafe"]
allowed_environment: ["*"]
blocked_environment: ["AWS_*"]
max_environment: 99
working_roots: [/]
blocked_roots: [/srv/private]
allowed_write_paths: []
allow_external_network: false
allowed_hosts: ["*.example.test", 192.0.2.0/24, "2001:db8::/32"]
blocked_hosts: [bad.example.test]
allowed_tools: [read_*]
sandbox_mode: preferred
default_resources: {processes: 200}
maximum_resources: {memory_mb: 4096}
max_timeout_ms: 60000
allow_input: true
allowed_signals: [SIGINT, SIGHUP]
max_concurrent_runs: 2
max_runs_per_minute: 60
max_runs_per_hour: 600
max_total_runs: 6000
allowed_hours: ["08:00-18:00", "22:00-02:00"]
audit_log: audit.jsonl
alert_webhook: http://127.0.0.1:9/alerts
