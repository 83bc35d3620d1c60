#!/bin/bash
# Takes a JetPack 6 or Ubuntu board to a running Roomscribe service. See docs/install.md.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
usage: sudo firmware_config/install.sh [OPTION]...
Installs or upgrades Roomscribe, and starts it. A second run changes only what differs.

  --unit NAME        the room's name (at first: a name made from the board's serial number)
  --broker URL       such as mqtts://broker.example.org
  --credentials DIR  ca.pem, with unit.pem and unit.key, or with broker.password
  --bundle FILE      the models; a camera needs one with the pose networks
  --source S         kinect (at first), a recording, or none
  --debs DIR         first install these packages, such as Microsoft's libk4a
  --wheels DIR       use no network: install from a folder that fetch-wheels.sh filled
  --back             return to the release before this one
  --set-aside        let an older release start without the records that a newer one has converted
  --dry-run          say what would change, and change nothing
  --uninstall        remove it, but keep the settings, credentials and records
  --purge            with --uninstall: erase those too
  --root DIR         try it out: write under DIR, install no system package, start nothing
END
}

here=$(cd "$(dirname "$0")" && pwd)
checkout=$(dirname "$here")
python=${PYTHON:-/usr/bin/python3}
unit='' broker='' credentials='' bundle='' source='' debs='' wheels='' root='' dry_run='' uninstall='' purge=''
back='' set_aside='' changed='' reboot=''
before='' was='' state='' # if the service ran: a copy of what it ran with, its release, and its state folder
RESTART_DUE=/run/roomscribe.restart-due # so that a run which is cut short is finished by the next

# Mode, source, and place on the board.
FILES="\
644 ../systemd/roomscribe.service          /usr/local/lib/systemd/system/roomscribe.service
644 ../systemd/roomscribe-display.service  /usr/local/lib/systemd/system/roomscribe-display.service
644 ../systemd/roomscribe-identity.service /usr/local/lib/systemd/system/roomscribe-identity.service
644 board/sysusers.conf     /etc/sysusers.d/roomscribe.conf
644 board/tmpfiles.conf     /etc/tmpfiles.d/roomscribe.conf
644 board/udev.rules        /etc/udev/rules.d/70-roomscribe.rules
644 board/journald.conf     /etc/systemd/journald.conf.d/roomscribe.conf
644 board/sleep.conf        /etc/systemd/sleep.conf.d/roomscribe.conf
644 board/watchdog.conf     /etc/systemd/system.conf.d/roomscribe.conf
644 board/xorg.conf         /etc/X11/xorg.conf.d/70-roomscribe.conf
755 board/roomscribe.sh     /usr/local/bin/roomscribe
755 board/identity.sh       /opt/roomscribe/libexec/identity.sh
755 board/display-cookie.sh /opt/roomscribe/libexec/display-cookie.sh
755 board/lazytime.sh       /opt/roomscribe/libexec/lazytime.sh
644 board/configure.py      /opt/roomscribe/libexec/configure.py"

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# Every change goes through here, which is what makes the dry run true.
change() {
    echo "${dry_run:+would }$1"
    changed=yes
    [[ -z $dry_run ]] || return 0
    ! live || touch "$RESTART_DUE"
    "${@:2}"
}

# Whether this is the running system, and not a scratch root or a chroot.
live() { [[ -z $root && -d /run/systemd/system ]] && ! systemd-detect-virt --quiet --chroot; }
enabled() { [[ -L $root/etc/systemd/system/multi-user.target.wants/roomscribe.service ]]; }
identity() { ROOMSCRIBE_ROOT=$root bash "$here/board/identity.sh" "$@"; }
records() { "$1/bin/python" -I "$here/board/records.py" "$settings" "$2"; }
linked() { [[ ! -L $opt/$1 ]] || echo "$opt/$(readlink "$opt/$1")"; }
has_libk4a() { [[ -f $root/usr/include/k4a/k4a.h ]]; }

# put MODE FROM TO [GROUP]: whole or not at all, and only if it differs.
put() {
    cmp -s "$2" "$3" && [[ $(stat -c %a "$3") == "$1" ]] && return
    change "write $3" replace "$@"
}

replace() {
    install -D -m "$1" ${4:+-g "$4"} "$2" "$3.new"
    sync "$3.new"
    mv -T "$3.new" "$3"
}

read_options() {
    while (($#)); do
        case $1 in
        --unit | --broker | --credentials | --bundle | --source | --debs | --wheels | --root)
            [[ ${2-} && $2 != --* ]] || fail "$1 needs a value"
            printf -v "${1#--}" %s "$2"
            shift
            ;;
        --*=*) set -- "$1" "${1%%=*}" "${1#*=}" "${@:2}" ;;
        --dry-run) dry_run=yes ;;
        --back) back=yes ;;
        --set-aside) set_aside=yes ;;
        --uninstall) uninstall=yes ;;
        --purge) purge=yes ;;
        -h | --help) usage && exit ;;
        *) fail "unknown option $1; see --help" ;;
        esac
        shift
    done
    [[ -z $root ]] || root=$(realpath -m "$root")
    root=${root%/}
    opt=$root/opt/roomscribe etc=$root/etc/roomscribe settings=$root/etc/roomscribe/roomscribe.toml
    [[ $uninstall || -z $purge ]] || fail "--purge goes with --uninstall"
    [[ -z $back || -z $unit$broker$credentials$bundle$source$debs$uninstall ]] ||
        fail "--back changes nothing else; give the other options in a run of their own"
    [[ $root || $EUID == 0 ]] || fail "run it with sudo"
    command -v systemctl >/dev/null || fail "this system has no systemd"
}

check_inputs() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "$python is not Python 3.10 or later, as JetPack 6 and Ubuntu 22.04 have; set PYTHON to one that is"
    [[ -z $bundle || -f $bundle ]] || fail "$bundle: no such bundle"
    [[ -z $debs ]] || compgen -G "$debs/*.deb" >/dev/null || fail "$debs: it holds no .deb file"
    [[ -z $wheels || -f $wheels/constraints.txt ]] || fail "$wheels: not a folder that fetch-wheels.sh filled"
    if [[ $credentials && ! -f $credentials/broker.password ]]; then
        [[ -f $credentials/unit.pem && -f $credentials/unit.key ]] ||
            fail "$credentials: it holds neither unit.pem with unit.key, nor broker.password"
    fi
    if [[ $credentials && -f $credentials/unit.pem ]] && command -v openssl >/dev/null; then
        local owner
        owner=$(openssl x509 -in "$credentials/unit.pem" -noout -subject -nameopt multiline,utf8,-esc_msb |
            sed -n 's/^ *commonName *= //p') || fail "$credentials/unit.pem: not a PEM certificate"
        [[ ${unit:=$owner} == "$owner" ]] || fail "$credentials/unit.pem: it is for $owner, not for $unit"
    fi
    [[ -f $settings ]] || source=${source:-kinect}
    if [[ $source == kinect && -z $debs ]] && ! has_libk4a; then
        fail "the camera needs Microsoft's libk4a1.4 and libk4a1.4-dev: give --debs DIR, or --source none"
    fi
}

install_packages() {
    local package missing=() wanted=()
    [[ -z $root ]] || return 0
    if [[ $debs ]]; then
        for package in "$(realpath "$debs")"/*.deb; do
            # shellcheck disable=SC2016
            [[ $(dpkg-query -Wf '${db:Status-Status} ${Version}' "$(dpkg-deb -f "$package" Package)" 2>/dev/null) == \
                "installed $(dpkg-deb -f "$package" Version)" ]] || missing+=("$package")
        done
    fi
    [[ $python != /usr/bin/python3 ]] || wanted+=(python3-venv)
    if [[ $source == kinect ]] || has_libk4a; then
        wanted+=(xserver-xorg-core xauth)
        [[ $wheels ]] || wanted+=(g++ python3-dev) # pyk4a is compiled here
    fi
    for package in "${wanted[@]}"; do
        dpkg -s "$package" 2>/dev/null | grep -x 'Status: install ok installed' >/dev/null || missing+=("$package")
    done
    ((${#missing[@]} == 0)) || change "install ${missing[*]}" apt_install "${missing[@]}"
}

apt_install() {
    [[ $wheels ]] || apt-get update -qq
    # Not made silent: Microsoft's package asks the person who installs it to accept its licence.
    apt-get install -y --no-install-recommends "$@" ||
        fail "system packages are missing; without a network, put their .deb files in the folder of --debs"
}

# A release is a virtual environment, named by what goes into it. It is used only once it is whole.
install_release() {
    local extra=''
    ! has_libk4a || extra='[kinect]'
    release=$opt/releases/$({
        "$python" -c 'import sys; print(sys.version_info[:2])'
        echo "$extra"
        cd "${wheels:-$checkout}"
        if [[ $wheels ]]; then set -- .; else set -- edge export pyproject.toml constraints.txt; fi
        find "$@" -type f ! -name '*.pyc' -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    } | sha256sum | cut -c1-12)
    [[ -f $release/whole ]] || change "build $release" build_release "$extra"
}

build_release() {
    local from=(--constraint "$checkout/constraints.txt" "$checkout$1")
    [[ -z $wheels ]] || from=(--no-index --find-links "$wheels" --constraint "$wheels/constraints.txt" "roomscribe$1")
    rm -rf "$release"
    if ! { "$python" -m venv "$release" &&
        "$release/bin/python" -I -m pip install --quiet --no-cache-dir --disable-pip-version-check "${from[@]}" &&
        "$release/bin/python" -I -c 'import roomscribe.daemon'; }; then
        rm -rf "$release"
        fail "the software could not be installed; what ran before is untouched"
    fi
    [[ $root ]] || sync --file-system "$release"
    touch "$release/whole"
}

# A release that could not open the records would never start.
take_up_release() {
    [[ $(linked current) != "$release" ]] || return 0
    if [[ -f $release/whole && -f $settings ]] && ! records "$release" fit; then
        [[ $set_aside ]] || fail "the software in use is unchanged. Records of a newer format need --set-aside," \
            "which gives up undelivered events, open incidents and the history; see docs/install.md"
        ! live || change "stop the service" systemctl stop roomscribe.service
        change "set the records aside" records "$release" set-aside
    fi
    change "switch to $release" switch_release
}

switch_release() {
    local old previous
    previous=$(linked current)
    [[ -z $previous ]] || ln -sfn "releases/${previous##*/}" "$opt/previous"
    ln -sfn "releases/${release##*/}" "$opt/current.new"
    mv -T "$opt/current.new" "$opt/current"
    sync "$opt"
    for old in "$opt"/releases/*; do
        [[ $old == "$release" || $old == "$previous" ]] || rm -rf "$old"
    done
}

install_files() {
    local mode from to
    while read -r mode from to; do put "$mode" "$here/$from" "$root$to"; done <<<"$FILES"
    grep -qs '^roomscribe:' "$root/etc/passwd" ||
        change "add the user roomscribe" systemd-sysusers ${root:+--root="$root"} roomscribe.conf
    group=$(grep -s '^roomscribe:' "$root/etc/group" | cut -d: -f3 || true)
    ((EUID == 0)) || group=$(id -g)
}

install_settings() {
    local keys=() file said
    [[ -d $etc ]] || change "make $etc" install -d -m 750 -g "$group" "$etc"
    if identity is-copy; then
        ! live || change "stop the service" systemctl stop roomscribe.service
        [[ -e $opt/current ]] || change "switch to $release" switch_release
        change "give this copied disk an identity of its own" identity renew
        reboot="its new identity"
    fi
    [[ -f $etc/board ]] || change "note the board's serial number" identity remember
    [[ -f $settings ]] || change "write $settings" first_settings

    [[ -z $unit ]] || keys+=("unit=$unit")
    [[ -z $broker ]] || keys+=("broker.url=$broker")
    [[ -z $source ]] || keys+=("source=$([[ -e $source && $source != kinect && $source != none ]] &&
        realpath "$source" || echo "$source")")
    [[ -z $bundle ]] || keys+=(bundle=models.bundle)
    if [[ $credentials ]]; then
        for file in ca_file=ca.pem certificate_file=unit.pem key_file=unit.key password_file=broker.password; do
            if [[ -f $credentials/${file#*=} ]]; then
                keys+=("broker.${file/=/=credentials/}")
            else
                keys+=("broker.${file%=*}=")
            fi
        done
        if [[ -f $credentials/broker.password ]]; then
            keys+=("broker.username=${unit:?--credentials with a password needs --unit}")
        fi
    fi

    if [[ $dry_run ]]; then
        ((${#keys[@]} == 0)) || echo "would see that the settings have ${keys[*]}"
    else
        [[ -z $bundle ]] || "$release/bin/python" -I -c "$READ_BUNDLE" "$bundle" || fail "the settings are unchanged"
        said=$("$release/bin/python" -I "$here/board/configure.py" "$settings" "${keys[@]}") ||
            fail "the settings are unchanged, and so is the software in use"
        [[ -z $said ]] || change "$said" true
    fi
    [[ -z $bundle ]] || put 640 "$bundle" "$etc/models.bundle" "$group"
    for file in ca.pem unit.pem unit.key broker.password; do
        if [[ $credentials && -f $credentials/$file ]]; then
            put 640 "$credentials/$file" "$etc/credentials/$file" "$group"
        fi
    done
}

READ_BUNDLE='
import sys
from pathlib import Path
from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.pipeline import Pipeline
try:
    Pipeline(Bundle.read(Path(sys.argv[1])))
except InputError as error:
    sys.exit(str(error))'

first_settings() {
    replace 640 /dev/stdin "$settings" "$group" <<END
# Roomscribe's settings; docs/settings.md has them all. After a change: sudo systemctl restart roomscribe
unit = "$(identity name)"
source = "$source"
state_dir = "$root/var/lib/roomscribe"
END
}

# Two X servers cannot share the screen, so a camera's board boots without its desktop.
leave_desktop() {
    has_libk4a && [[ ! -f $opt/default-target ]] || return 0
    change "boot without a desktop" boot_without_desktop
    ! { live && systemctl is-active --quiet display-manager.service; } || reboot="the camera's display"
}

boot_without_desktop() {
    systemctl --root="$root/" get-default >"$opt/default-target"
    systemctl --root="$root/" --quiet set-default multi-user.target
}

reload_system() {
    systemctl daemon-reload
    systemctl restart systemd-journald.service
    ! has_udev || udevadm control --reload
}

has_udev() { systemctl is-active --quiet systemd-udevd.service; } # a container has none

# In memory, for `undo`.
note_what_runs() {
    [[ -z $dry_run ]] && live && systemctl is-active --quiet roomscribe.service || return 0
    before=$(mktemp -d /run/roomscribe.before.XXXXXX) was=$(linked current)
    trap 'rm -rf "$before"' EXIT
    cp -a "$etc" "$before/etc"
}

each_record() { find "$state/" -maxdepth 1 \( -name 'events.*' -o -name incidents.json \) "$@"; }

# A new release may convert the records and only then fail, and the old one would refuse them.
copy_records() {
    [[ $before && $was != "$release" ]] && state=$(records "$release" folder) || return 0
    systemctl stop roomscribe.service
    mkdir "$before/records"
    each_record -exec cp -a -t "$before/records" {} + || rm -r "$before/records"
}

# The daemon was never ready, so it has recorded nothing that the copy lacks.
undo() {
    systemctl stop roomscribe.service
    cp -a "$before/etc/." "$etc"
    if [[ -d $before/records ]] && cp -aT "$before/records" "$state/restored" && sync; then
        each_record -delete
        find "$state/restored" -type f -exec mv -t "$state" {} +
    fi
    [[ -z $state ]] || rm -rf "$state/restored"
    sync
    if [[ $was != "$release" ]] && records "$was" fit; then
        release=$was
        switch_release
    fi
    systemctl restart roomscribe.service
}

start() {
    reload_system
    systemd-tmpfiles --create roomscribe.conf
    ! has_udev || udevadm trigger --settle --subsystem-match=usb --attr-match=idVendor=045e
    if [[ -z $reboot ]] && ! { copy_records && systemctl restart roomscribe.service; }; then
        journalctl --no-pager --output=cat --lines=8 --unit=roomscribe.service >&2
        { [[ $before ]] && undo; } ||
            fail "the service does not start, and THE ROOM IS NOT WATCHED. Ask why: sudo roomscribe doctor"
        rm "$RESTART_DUE"
        fail "the service did not start, so this run was undone. It runs again, from $release"
    fi
    rm "$RESTART_DUE"
}

choose_previous() {
    release=$(linked previous)
    [[ -f $release/whole ]] || fail "there is no earlier release on this board"
    records "$release" folder >/dev/null || fail "the earlier release does not accept the settings"
}

install_all() {
    note_what_runs
    if [[ $back ]]; then
        choose_previous
    else
        check_inputs
        install_packages
        install_release
        install_files
        install_settings
    fi
    take_up_release
    leave_desktop
    enabled || change "start the service at boot" systemctl --root="$root/" --quiet enable roomscribe.service
    if live && { [[ $changed || -e $RESTART_DUE ]] || ! systemctl is-active --quiet roomscribe.service; }; then
        change "start the service" start
    fi
    [[ $changed ]] || echo "Nothing to change."
    [[ -z $reboot ]] || echo "Reboot now, for $reboot."
    [[ $dry_run ]] || echo "Check the unit with: sudo roomscribe doctor"
}

remove() { [[ ! -e $1 ]] || change "remove $1" rm -rf "$1"; }

uninstall_all() {
    local to folder
    if live && [[ -f /usr/local/lib/systemd/system/roomscribe.service ]]; then
        change "stop the service" systemctl stop roomscribe.service roomscribe-display.service
    fi
    ! enabled || change "no longer start it at boot" systemctl --root="$root/" --quiet disable roomscribe.service
    if [[ -s $opt/default-target ]]; then
        change "boot as before" systemctl --root="$root/" --quiet set-default "$(cat "$opt/default-target")"
    fi
    while read -r _ _ to; do remove "$root$to"; done <<<"$FILES"
    remove "$opt"
    remove "$root/var/cache/roomscribe"
    if [[ $purge ]]; then
        for folder in "$etc" "$root/var/lib/roomscribe" "$root"/var/lib/roomscribe.set-aside-*; do remove "$folder"; done
        if [[ -z $root ]] && grep -q '^roomscribe:' /etc/passwd; then
            change "remove the user roomscribe" userdel roomscribe
        fi
    else
        echo "Kept: $etc, $root/var/lib/roomscribe, and the user that owns them. --purge erases them."
    fi
    if live && [[ $changed ]]; then change "reload systemd and udev" reload_system; fi
}

read_options "$@"
if [[ $uninstall ]]; then uninstall_all; else install_all; fi
