#!/bin/bash
# Runs inside the container of check-boot.sh, under a real systemd. It reconfigures the system it runs on.
set -euo pipefail
[[ $0 == /src/in-guest.sh ]] || exit 2
trap 'echo "FAILED at line $LINENO"; journalctl --no-pager -n 60 -u "roomscribe*" -u mosquitto' ERR
property() { systemctl show --value --property="$1" roomscribe.service; }
installer() { /src/firmware_config/install.sh --wheels /src/wheels "$@"; }
eventually() { for _ in {1..120}; do "$@" && return; sleep 2; done; return 1; }
active() { [[ $(property ActiveState) == active ]]; }
refused() { ! "${@:2}" >/root/said 2>&1 && grep "$1" /root/said && active; }
release() { readlink /opt/roomscribe/current; }
fleet() { roomscribe fleet --config /root/staff.toml room-13 "$@"; }
has_incident() { { fleet --listen 1 || true; } | grep 'INCIDENT: test open'; }

echo "== The disk was made on another board, so it takes a new identity and reboots."
[[ $(hostname) == unit-* ]] || { systemctl is-failed roomscribe-identity.service && false; sleep 300; false; }
grep "unit = \"$(hostname)\"" /etc/roomscribe/roomscribe.toml

echo "== The daemon is ready, within its limits, and has reached the display, which a stranger cannot."
[[ $(property ActiveState) == active && $(property NRestarts) == 0 ]]
grep -x 00000000 "/proc/$(property MainPID)/coredump_filter"
grep -E '^Seccomp:\s2' "/proc/$(property MainPID)/status"
property StatusText
DISPLAY=:7 setpriv --reuid=nobody xprop -root && false

echo "== The example broker, as docs/install.md sets it up."
cd /src/firmware_config/mosquitto
./certify.sh ~/home-ca broker 127.0.0.1
echo secret >~/operator.password
mosquitto_passwd -b -c ~/home-ca/passwords staff/operator secret
sudo install -D -o mosquitto -m 600 -t /etc/mosquitto/roomscribe ~/home-ca/broker/127.0.0.1/* ~/home-ca/passwords acl
sudo cp roomscribe.conf /etc/mosquitto/conf.d/ && sudo systemctl restart mosquitto
credentials=$(./certify.sh ~/home-ca unit room-13)
cat >~/staff.toml <<END
[broker]
url = "mqtts://127.0.0.1:8884"
ca_file = "home-ca/ca.pem"
username = "staff/operator"
password_file = "operator.password"
END

echo "== The installer on the running system."
installer --credentials "$credentials" --broker mqtts://127.0.0.1
pid=$(property MainPID)
installer | grep 'Nothing to change'
sudo roomscribe consent --by test
sudo roomscribe doctor | tee /root/doctor || true
grep -q 'mqtts://127.0.0.1 is connected' /root/doctor
cp /opt/roomscribe/current/lib/*/site-packages/roomscribe/starter.bundle /root/home-7.bundle
sudo roomscribe model install /root/home-7.bundle
sudo roomscribe model rollback
fleet --send test_alert
[[ $(property MainPID) == "$pid" && $(property NRestarts) == 0 ]]

echo "== A daemon that hangs is replaced, even while the identity service fails, and keeps its incident."
install -D -m 644 /dev/stdin /run/systemd/system/roomscribe-identity.service.d/fail.conf <<'END'
[Service]
ExecCondition=
ExecStartPre=/bin/false
END
systemctl daemon-reload
kill -STOP "$pid"
replaced() { [[ $(property NRestarts) == 1 ]] && active; }
eventually replaced
journalctl -u roomscribe | grep 'Watchdog timeout'
has_incident
rm -r /run/systemd/system/roomscribe-identity.service.d

echo "== A run after which the daemon cannot start is undone."
refused 'was undone' installer --unit room-14
grep 'unit = "room-13"' /etc/roomscribe/roomscribe.toml

echo "== So is a release that converts the records, and then fails."
good=$(release)
cp -a /src/wheels /root/bad && touch /root/bad/another-release
bad=$(installer --wheels /root/bad --dry-run | sed -n 's/^would build //p')
cp -a "/opt/roomscribe/$good" "$bad"
cat >"$bad/bin/roomscribe" <<'END'
#!/usr/bin/python3
import os, sqlite3
(db := sqlite3.connect("/var/lib/roomscribe/events.sqlite")).execute("PRAGMA user_version = 99")
os._exit(1)
END
refused 'was undone' installer --wheels /root/bad
[[ $(release) == "$good" ]]
has_incident

echo "== Uninstall."
installer --uninstall
[[ -f /var/lib/roomscribe/events.sqlite && $(property ActiveState) == inactive ]]
installer --uninstall --purge
[[ ! -e /var/lib/roomscribe && -z $(getent passwd roomscribe) ]]

echo "== An upgrade from the earlier release keeps an open incident."
touch /earlier/wheels/another-release
# Its installer may insist on udev, which a container lacks.
ln -s /bin/true /usr/local/bin/udevadm
/earlier/firmware_config/install.sh --wheels /earlier/wheels --source none --credentials "$credentials" --broker mqtts://127.0.0.1
rm /usr/local/bin/udevadm
earlier=$(release)
eventually fleet --send test_alert
installer
[[ $(release) != "$earlier" ]]
has_incident

echo "== The way back, which is refused without --set-aside if the records were converted."
if ! installer --back; then
    has_incident
    installer --back --set-aside
fi
[[ $(release) == "$earlier" ]] && active
installer
active
echo "All checks passed."
