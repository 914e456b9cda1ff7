#!/bin/bash
# Makes the Debian package from what `make install` has put into STAGE/debian/ringfeed.
set -euo pipefail
umask 022

usage="usage: $0 STAGE VERSION OUTPUT-FOLDER"
stage=${1:?$usage}
version=${2:?$usage}
output=${3:?$usage}

here=$(dirname "$(realpath "$0")")
tree=$stage/debian/ringfeed
architecture=$(dpkg --print-architecture)

last_commit() {
    git -C "$here" log -1 --format="$1" 2>/dev/null
}

maintainer=${DEB_MAINTAINER:-$(last_commit '%an <%ae>' || echo 'ringfeed <root@localhost>')}
# With it, one commit always gives the same package.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(last_commit %ct || date +%s)}

add_files() {
    strip --remove-section=.comment "$tree/usr/bin/ringfeed"
    gzip -9n "$tree/usr/share/man/man1/ringfeed.1"
    install -D -m 644 "$here/ringfeed.env" "$tree/etc/ringfeed/ringfeed.env"
    gzip -9n >"$tree/usr/share/doc/ringfeed/changelog.gz" <<END
ringfeed ($version) unstable; urgency=medium

  * The history of the source repository lists the changes.

 -- $maintainer  $(date --rfc-email --utc --date "@$SOURCE_DATE_EPOCH")
END
}

# dpkg-shlibdeps wants to run in a source package.
needed_libraries() (
    cd "$stage"
    touch debian/control
    dpkg-shlibdeps -O debian/ringfeed/usr/bin/ringfeed | sed -n 's/^shlibs:Depends=//p'
)

add_control_files() {
    local size_kib libraries grpc_package
    # It is loaded only for a TiDB source or a cluster, so dpkg-shlibdeps does not see it.
    grpc_package=$(dpkg-query --search "$(realpath "$(cc -print-file-name=libgrpc.so)")" | cut -d : -f 1)
    size_kib=$(du -sk --apparent-size "$tree" | cut -f 1)
    mkdir "$tree/DEBIAN"
    libraries=$(needed_libraries)
    install -m 755 "$here"/deb/{postinst,prerm,postrm} "$tree/DEBIAN"
    echo /etc/ringfeed/ringfeed.env >"$tree/DEBIAN/conffiles"
    (cd "$tree" && find lib usr -type f -print0 | sort -z | xargs -0 md5sum) >"$tree/DEBIAN/md5sums"
    cat >"$tree/DEBIAN/control" <<END
Package: ringfeed
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $size_kib
Depends: adduser, $libraries
Recommends: ca-certificates, $grpc_package
Section: database
Priority: optional
Description: change data capture for MySQL and MariaDB
 ringfeed copies a server, follows its binlog, and applies every change to
 another server exactly once. It runs as a service with many changefeeds, or in
 the foreground with one.
END
}

add_files
add_control_files
mkdir -p "$output"
package=$output/ringfeed_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$package" >/dev/null
echo "  DEB $package"
