#!/bin/sh
# Until the next boot, the file system that holds the folder $1 keeps changes of files' times in memory.
# Otherwise each event also costs the flash a commit of that file system's journal.
set -eu
! systemd-detect-virt --quiet --container || exit 0 # the file system is the host's
case ,$(findmnt --noheadings --first-only --output OPTIONS --target "$1"), in
*,lazytime,* | ,ro,*) ;;
*) mount -o remount,lazytime "$(findmnt --noheadings --first-only --output TARGET --target "$1")" ;;
esac
