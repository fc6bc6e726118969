# SPDX-License-Identifier: GPL-2.0
#
# scripts/rpm.sh defines rdg_version.

Name:           rdg
Version:        %{rdg_version}
Release:        1%{?dist}
Summary:        Reliable datagrams over RDMA
License:        GPL-2.0-only
Source:         rdg-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig(json-c) pkgconfig(libmnl)

%global about %{expand:
rdg is a socket family that delivers datagrams once, whole and in order across
reconnects, or tells their sender why not. It can also serve programs written
for RDS.}

%description %{about}

%package dkms
Summary:        Reliable datagrams over RDMA - kernel module
Group:          System/Kernel
BuildArch:      noarch
Requires:       dkms /usr/sbin/sysctl
Recommends:     rdg-tools

%description dkms %{about}

This package holds the module's source, which DKMS builds for each kernel whose
headers are installed.

%package tools
Summary:        Reliable datagrams over RDMA - program, header and manual
Group:          Applications/System

%description tools %{about}

This package holds the rdg program, which shows the module's state and explains
failures, a Wireshark dissector, and the header, manual and examples for
writing programs.

%prep
%setup -q

%build
%set_build_flags
%make_build tools

%install
make install-tools install-dkms DESTDIR=%{buildroot} PREFIX=%{_prefix} \
    DOCDIR=%{_docdir}/rdg-tools WIRESHARK_DIR=%{_libdir}/wireshark/plugins \
    MODPROBE_DIR=%{_prefix}/lib/modprobe.d
sed 's/#MODULE_VERSION#/%{version}/' debian/rdg-dkms.dkms \
    >%{buildroot}%{_usrsrc}/rdg-%{version}/dkms.conf
chmod -x %{buildroot}%{_docdir}/rdg-tools/examples/*

# After an upgrade has removed the old package, whose module has the same name.
# A loaded module is left alone, and missing headers are no reason to fail.
%posttrans dkms
for build in /lib/modules/*/build; do
    dkms install rdg/%{version} -k "$(basename "${build%/build}")" || :
done

%preun dkms
dkms remove rdg/%{version} --all || :

%files dkms
%license COPYING
%{_usrsrc}/rdg-%{version}
%{_prefix}/lib/modprobe.d/rdg-sysctl.conf

%files tools
%license COPYING
%doc %{_docdir}/rdg-tools
%{_bindir}/rdg
%{_includedir}/linux/rdg.h
%{_mandir}/man7/rdg.7*
%{_mandir}/man8/rdg.8*
%{_datadir}/bash-completion/completions/rdg
%{_libdir}/wireshark/plugins/rdg.lua
