//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	roundTrip = 50 * time.Millisecond

	nearHost = "127.0.0.1"
	farHost  = "10.77.0.2"
)

// farHosts returns a range of n addresses, as pdsh and awf both read it.
func farHosts(n int) string {
	const perSubnet = 50
	return fmt.Sprintf("10.77.[1-%d].[1-%d]", n/perSubnet, perSubnet)
}

// startLink makes every address of 10.77.0.0/16 a mirror at the end of a long link:
// a packet sent to one comes back, delayed, as if that address had sent it. So one
// sshd is many hosts. A proxy would not do, since TCP would end at it and hide slow
// start and Nagle's stalls.
func startLink() {
	const device = "mirror"
	fd := must(unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0))
	settings := must(unix.NewIfreq(device))
	settings.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
	check(unix.IoctlIfreq(fd, unix.TUNSETIFF, settings))
	// Whole segments, as a network card takes them, keep the mirror's own cost low.
	check(unix.IoctlSetInt(fd, unix.TUNSETOFFLOAD, unix.TUN_F_CSUM|unix.TUN_F_TSO4))
	run("ip", "link", "set", "lo", "up")
	run("ip", "address", "add", "10.77.0.1/16", "dev", device)
	run("ip", "link", "set", device, "txqueuelen", "16384", "up")
	// No connection starts from what an earlier one learnt of the link.
	check(os.WriteFile("/proc/sys/net/ipv4/tcp_no_metrics_save", []byte("1"), 0))

	tun := os.NewFile(uintptr(fd), device)
	inFlight := make(chan packet, 1<<15)
	go mirror(tun, inFlight)
	go deliver(tun, inFlight)
}

type packet struct {
	content []byte
	arrival time.Time
}

// mirror swaps each packet's addresses, which changes none of its checksums.
func mirror(tun *os.File, inFlight chan<- packet) {
	const offloadHeader = 10
	scratch := make([]byte, offloadHeader+1<<16)
	for {
		content := bytes.Clone(scratch[:must(tun.Read(scratch))])
		if ip := content[offloadHeader:]; ip[0]>>4 == 4 {
			source, destination := (*[4]byte)(ip[12:]), (*[4]byte)(ip[16:])
			*source, *destination = *destination, *source
			inFlight <- packet{content: content, arrival: time.Now().Add(roundTrip / 2)}
		}
	}
}

func deliver(tun *os.File, inFlight <-chan packet) {
	for p := range inFlight {
		time.Sleep(time.Until(p.arrival))
		must(tun.Write(p.content))
	}
}
