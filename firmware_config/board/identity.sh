#!/bin/bash
# Keeps a copied disk from passing as the room that it was copied from.
#   identity.sh name      prints a name that only this board has
#   identity.sh remember  notes that this disk belongs to this board, unless it belongs to one already
#   identity.sh is-copy   succeeds if it belongs to another board
#   identity.sh is-own    succeeds if it does not
#   identity.sh renew     sets that board's records and logins aside, and takes a new name and keys
set -euo pipefail
root=${ROOMSCRIBE_ROOT-}
etc=$root/etc/roomscribe

# From the hardware, which a disk image does not carry. Empty on a board that tells neither.
board=$(cat "$root"/sys/firmware/devicetree/base/serial-number "$root"/sys/class/dmi/id/product_uuid \
    2>/dev/null | tr -d '\0\n' || true)
name=unit-$(printf %s "${board:-$(cat "$root/etc/machine-id" 2>/dev/null)}" | sha256sum | cut -c1-10)

is_copy() { [[ -n $board && -f $etc/board && $(cat "$etc/board") != "$name" ]]; }

note_board() {
    echo "$name" >"$etc/board.new"
    sync "$etc/board.new"
    mv "$etc/board.new" "$etc/board"
}

# Nothing is deleted, as the disk may only have moved to a spare board. Each step bears repeating.
renew() {
    local folder aside old_name
    aside=set-aside-$(cat "$etc/board")-$(date +%s)
    for folder in "$root/var/lib/roomscribe" "$etc/credentials"; do
        if [[ -d $folder ]]; then
            chown "$(id -u)" "$folder"
            chmod 0700 "$folder"
            mv -T "$folder" "$folder.$aside"
        fi
    done
    "$root/opt/roomscribe/current/bin/python" -I "$(dirname "$0")/configure.py" "$etc/roomscribe.toml" "unit=$name"

    old_name=$(cat "$root/etc/hostname" 2>/dev/null || true)
    if [[ -n $old_name && -f $root/etc/hosts ]]; then
        sed -i "/^127\.0\.1\.1\s/s/\b$old_name\b/$name/g" "$root/etc/hosts"
    fi
    (umask 022 && echo "$name" >"$root/etc/hostname")
    rm -f "$root/etc/machine-id"
    (umask 333 && systemd-id128 new >"$root/etc/machine-id")
    if [[ -f $root/var/lib/dbus/machine-id ]]; then
        ln -sf /etc/machine-id "$root/var/lib/dbus/machine-id"
    fi
    if [[ -f $root/etc/ssh/sshd_config ]]; then
        rm -f "$root"/etc/ssh/ssh_host_*
        ssh-keygen -A ${root:+-f "$root"}
    fi
    [[ $root ]] || sync --file-system "$etc"
    note_board
    echo "This disk comes from another board. It is now $name; give it its room with install.sh --unit."
}

case ${1-} in
name) echo "$name" ;;
remember) [[ -f $etc/board ]] || note_board ;;
is-copy) is_copy ;;
is-own) ! is_copy || { echo "This disk is another board's; see journalctl -u roomscribe-identity" && false; } ;;
renew) renew ;;
*) echo "usage: identity.sh name|remember|is-copy|is-own|renew" >&2 && exit 2 ;;
esac
