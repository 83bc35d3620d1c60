#!/bin/bash
# The home's own certificate authority, kept in DIR and made at first use. Keep DIR off the units.
#   certify.sh DIR broker HOST   writes DIR/broker/HOST/{ca.pem,broker.pem,broker.key}
#   certify.sh DIR unit NAME     writes DIR/unit/NAME/{ca.pem,unit.pem,unit.key}, for install.sh --credentials
set -euo pipefail
umask 077
valid='^(broker [A-Za-z0-9][A-Za-z0-9.-]{0,63}|unit [A-Za-z0-9_-]{1,64})$' # Home Assistant's topics admit no more
if [[ $# != 3 || ! "$2 $3" =~ $valid ]]; then
    echo "usage: certify.sh DIR broker HOST, or certify.sh DIR unit NAME, of letters, digits, _ and -" >&2
    exit 2
fi
home=$1 kind=$2 name=$3 folder=$1/$2/$3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/ca.conf" <<END
[home]
database = $work/issued
new_certs_dir = $work
serial = $work/serial
default_md = sha256
policy = names
[names]
commonName = supplied
END

# certificate FILE NAME EXTENSION...: valid at any date, so that neither a clock that a power cut has set back
# nor a forgotten renewal keeps an alert from the broker. Only `openssl ca` takes dates before OpenSSL 3.4.
certificate() {
    local issuer=(-cert "$home/ca.pem")
    [[ $1 != "$home/ca" ]] || issuer=(-selfsign)
    : >"$work/issued"
    printf '%s\n' subjectKeyIdentifier=hash "${@:3}" >"$work/extensions"
    openssl genpkey -quiet -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$1.key"
    openssl req -new -config /dev/null -key "$1.key" -subj "/CN=$2" -out "$work/request"
    openssl ca -batch -notext -rand_serial -config "$work/ca.conf" -name home "${issuer[@]}" -keyfile "$home/ca.key" \
        -startdate 700101000000Z -enddate 99991231235959Z -extfile "$work/extensions" \
        -in "$work/request" -out "$1.pem" 2>"$work/said" || { cat "$work/said" >&2 && exit 1; }
}

mkdir -p "$folder"
[[ -f $home/ca.pem ]] ||
    certificate "$home/ca" "Roomscribe home CA" basicConstraints=critical,CA:true keyUsage=critical,keyCertSign,cRLSign

use=(extendedKeyUsage=clientAuth) # so a unit cannot pose as the broker
if [[ $kind == broker ]]; then
    form=DNS
    [[ ! $name =~ ^[0-9.]+$ ]] || form=IP
    use=(extendedKeyUsage=serverAuth "subjectAltName=$form:$name")
fi
certificate "$folder/$kind" "$name" basicConstraints=CA:false authorityKeyIdentifier=keyid "${use[@]}"
cp "$home/ca.pem" "$folder"
echo "$folder"
