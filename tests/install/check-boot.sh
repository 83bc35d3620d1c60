#!/bin/bash
# Installs twice in a Debian chroot, then boots that root as a container, where in-guest.sh takes over.
# Needs root, debootstrap and systemd-nspawn. The container has no network but its own loopback.
# EARLIER is the checkout of an earlier release, to upgrade from and go back to. BASE saves the debootstrap.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
inside() {
    # shellcheck disable=SC2016
    unshare --mount --pid --fork sh -c 'mount -t proc proc "$0/proc" && exec chroot "$0" "$@"' \
        "$root" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

# offer CHECKOUT FOLDER: what an installer carries to a board.
offer() {
    mkdir "$root/$2"
    cp -a "$1/firmware_config" "$1/systemd" "$root/$2"
    PYTHON=${PYTHON:-python3.11} "$1/firmware_config/fetch-wheels.sh" "$root/$2/wheels" x86_64
}

if [[ ${BASE-} ]]; then
    cp -a "$BASE" "$root"
else
    unshare --mount debootstrap --variant=minbase bookworm "$root" >/dev/null
fi
printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
inside apt-get update -qq
inside DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends systemd-sysv udev dbus sudo \
    python3-venv openssl mosquitto xserver-xorg-core xserver-xorg-video-dummy xauth x11-utils >/dev/null

offer . src
offer "${EARLIER:-.}" earlier
cp tests/install/in-guest.sh "$root/src"
inside /src/firmware_config/install.sh --wheels /src/wheels --source none --unit room-12
inside /src/firmware_config/install.sh --wheels /src/wheels --source none --unit room-12 | grep 'Nothing to change'

units=$root/etc/systemd/system
cat >"$units/check.service" <<'END'
[Unit]
After=roomscribe-identity.service roomscribe.service
SuccessAction=poweroff
FailureAction=poweroff
[Service]
ExecStart=/bin/bash /src/in-guest.sh
Environment=HOME=/root
StandardOutput=tty
END
ln -s ../check.service "$units/multi-user.target.wants/"

# A container has no GPU and no consoles, and X asks for none on a second seat.
printf 'Section "Device"\nIdentifier "no GPU"\nDriver "dummy"\nMatchSeat "seat1"\nEndSection\n' >"$root/etc/X11/xorg.conf"
sed 's/ vt7 / -seat seat1 /' systemd/roomscribe-display.service >"$units/roomscribe-display.service"
install -D -m 644 /dev/stdin "$units/roomscribe.service.d/display.conf" <<'END'
[Service]
ExecStartPre=/bin/sh -c 'until xprop -root >/dev/null; do sleep 1; done'
END
install -D /proc/sys/kernel/random/uuid "$root/src/class/dmi/id/product_uuid"
cat >"$units/another-board.service" <<'END'
[Unit]
Before=roomscribe-identity.service
[Service]
Type=oneshot
ExecStart=mount --bind /src/class /sys/class
END
ln -s ../another-board.service "$units/multi-user.target.wants/"

for _ in first-boot after-the-new-identity; do
    timeout 1500 systemd-nspawn --quiet --boot --directory="$root" --machine=roomscribe-check --register=no --keep-unit \
        --private-network --link-journal=no --console=read-only \
        systemd.show_status=no systemd.mask=console-getty.service | tee "$work/console" || true
done
grep -q 'All checks passed' "$work/console"
