description: redis-cli against a real redis-server
services:
  - name: redis
    command: redis-server --port 26380 --bind 127.0.0.1 --save ""
    ready: {port: 26380}
    health: {command: redis-cli -p 26380 ping}
shell:
  - redis-cli -p 26380 rpush queue tea milk
  - redis-cli -p 26380 lpop queue
  - redis-cli -p 26380 lrange queue 0 -1
