# Kills the sandbox whose process id is $1 when its input closes, which is when the gateway has ended.
read -r _
kill -s KILL "$1"
