#!/bin/sh
# `roomscribe` on an installed board: it uses the service's settings and display.
command=/opt/roomscribe/current/bin/roomscribe
export ROOMSCRIBE_CONFIG=/etc/roomscribe/roomscribe.toml
for setting in $(systemctl show --property=Environment --value roomscribe.service 2>/dev/null); do
    case $setting in DISPLAY=* | XAUTHORITY=*) export "${setting?}" ;; esac
done

# These run as the service's user: they meet the rights that the daemon has, and leave no file of root's.
# `model` becomes that user by itself, once it has opened the file that it was given.
case "$(id -u) ${1-}" in
"0 doctor" | "0 consent" | "0 erase" | "0 run")
    HOME=/var/lib/roomscribe exec setpriv --reuid=roomscribe --regid=roomscribe --init-groups "$command" "$@"
    ;;
esac
exec "$command" "$@"
