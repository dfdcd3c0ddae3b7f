# Ends the process groups of a gateway's upstreams and sandboxes when the gateway itself ends, however that happens.
# It reads lines that each list all live groups. Its input closes when the gateway's process ends.

groups=
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0

for group in $groups; do kill -s TERM -- "-$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done
