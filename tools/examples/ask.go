// SPDX-License-Identifier: GPL-2.0

// Ask several ports of a peer over rdg, and hear from each. A port either
// answers, as echo.c does on 7007, or rdg reports why it cannot.
//
//	go run ask.go ITS_ADDRESS PEER PORT...
package main

import (
	"fmt"
	"log"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

// From rdg(7).
const (
	solRDG       = 0x7264
	optRecvErr   = 2
	optDeadline  = 3
	reportFailed = 1
)

type report struct {
	kind, flags        uint16
	errno              uint32
	first, last, count uint64
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// listen returns an rdg socket, which Go takes for a UDP one.
func listen(address netip.Addr) *net.UDPConn {
	family := must(os.ReadFile("/sys/module/rdg/parameters/family"))
	fd := must(syscall.Socket(must(strconv.Atoi(strings.TrimSpace(string(family)))),
		syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0))
	file := os.NewFile(uintptr(fd), "rdg")
	defer file.Close()

	check(syscall.SetsockoptInt(fd, solRDG, optRecvErr, 1))
	check(syscall.SetsockoptInt(fd, solRDG, optDeadline, 30000))
	if address.Is4() {
		check(syscall.Bind(fd, &syscall.SockaddrInet4{Addr: address.As4()}))
	} else {
		check(syscall.Bind(fd, &syscall.SockaddrInet6{Addr: address.As16()}))
	}
	return must(net.FilePacketConn(file)).(*net.UDPConn)
}

func portOf(address syscall.Sockaddr) int {
	if v4, ok := address.(*syscall.SockaddrInet4); ok {
		return v4.Port
	}
	return address.(*syscall.SockaddrInet6).Port
}

// hear prints a report of a failure or a datagram, or returns false if there
// is neither. A plain ReadFrom would sleep through reports.
func hear(fd uintptr) bool {
	data := make([]byte, 1024)
	control := make([]byte, syscall.CmsgSpace(int(unsafe.Sizeof(report{}))))

	for {
		_, _, _, about, err := syscall.Recvmsg(int(fd), data, control, syscall.MSG_ERRQUEUE)
		if err == syscall.EAGAIN {
			break
		}
		check(err)
		body := must(syscall.ParseSocketControlMessage(control))[0].Data
		if r := (*report)(unsafe.Pointer(&body[0])); r.kind == reportFailed {
			fmt.Printf("%d: %v\n", portOf(about), syscall.Errno(r.errno))
			return true
		}
	}
	n, sender, err := syscall.Recvfrom(int(fd), data, 0)
	if err == syscall.EAGAIN {
		return false
	}
	check(err)
	fmt.Printf("%d: %s\n", portOf(sender), data[:n])
	return true
}

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: ask ITS_ADDRESS PEER PORT...")
	}
	conn := listen(must(netip.ParseAddr(os.Args[1])))
	defer conn.Close()

	ports := os.Args[3:]
	for _, port := range ports {
		to := must(netip.ParseAddrPort(net.JoinHostPort(os.Args[2], port)))
		must(conn.WriteToUDPAddrPort([]byte("hello"), to))
	}
	for range ports {
		check(must(conn.SyscallConn()).Read(hear))
	}
}
