//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	roundTrip = 50 * time.Millisecond

	nearHost = "127.0.0.1"
	farHost  = "10.77.0.2"
	sshPort  = 22

	// A narrow link carries narrowRate bytes a second each way, and queues queueDepth of them.
	narrowRate = 1_000_000 / 8
	queueDepth = 4 * time.Second

	device = "mirror"
	// Whole segments, as a network card takes them, keep the mirror's own cost low.
	wholeSegments = unix.TUN_F_CSUM | unix.TUN_F_TSO4
)

// link is the network between the client and the far hosts.
type link struct {
	tun *os.File
	// cut drops every packet.
	cut atomic.Bool
	// silenced is the client's port of a connection whose packets are dropped, or zero.
	silenced atomic.Uint32
	narrow   atomic.Bool
}

// farHosts returns a range of n addresses, as pdsh and awf both read it.
func farHosts(n int) string {
	const perSubnet = 50
	return fmt.Sprintf("10.77.[1-%d].[1-%d]", n/perSubnet, perSubnet)
}

// startLink makes every address of 10.77.0.0/16 a mirror at the end of a long link:
// a packet sent to one comes back, delayed, as if that address had sent it. So one
// sshd is many hosts. A proxy would not do, since TCP would end at it and hide slow
// start and Nagle's stalls.
func startLink() *link {
	fd := must(unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0))
	settings := must(unix.NewIfreq(device))
	settings.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
	check(unix.IoctlIfreq(fd, unix.TUNSETIFF, settings))
	l := &link{tun: os.NewFile(uintptr(fd), device)}
	l.setOffload(wholeSegments)
	run("ip", "link", "set", "lo", "up")
	run("ip", "address", "add", "10.77.0.1/16", "dev", device)
	run("ip", "link", "set", device, "txqueuelen", "16384", "up")
	// No connection starts from what an earlier one learnt of the link.
	check(os.WriteFile("/proc/sys/net/ipv4/tcp_no_metrics_save", []byte("1"), 0))

	go l.mirror(startLane(l.tun), startLane(l.tun))
	return l
}

type packet struct {
	content []byte
	arrival time.Time
}

// mirror swaps each packet's addresses, which changes none of its checksums.
func (l *link) mirror(up, down *lane) {
	const offloadHeader = 10
	scratch := make([]byte, offloadHeader+1<<16)
	for {
		content := bytes.Clone(scratch[:must(l.tun.Read(scratch))])
		ip := content[offloadHeader:]
		if ip[0]>>4 != 4 || ip[9] != unix.IPPROTO_TCP {
			continue
		}
		source, destination := (*[4]byte)(ip[12:]), (*[4]byte)(ip[16:])
		*source, *destination = *destination, *source

		tcp := ip[4*(ip[0]&0xf):]
		from, to := binary.BigEndian.Uint16(tcp), binary.BigEndian.Uint16(tcp[2:])
		way, clientPort := up, from
		if from == sshPort {
			way, clientPort = down, to
		}
		if !l.cut.Load() && uint32(clientPort) != l.silenced.Load() {
			way.send(content, l.narrow.Load())
		}
	}
}

// setNarrow limits the link to narrowRate, or lifts that limit.
func (l *link) setNarrow(narrow bool) {
	l.narrow.Store(narrow)
	if !narrow {
		run("ip", "route", "delete", farHost)
		l.setOffload(wholeSegments)
		return
	}
	// CUBIC, which most hosts use, fills a queue. BBR would keep it nearly empty.
	run("ip", "route", "add", farHost, "dev", device, "congctl", "cubic")
	l.setOffload(0)
}

func (l *link) setOffload(features int) {
	check(unix.IoctlSetInt(int(l.tun.Fd()), unix.TUNSETOFFLOAD, features))
}

// A lane is one direction of the link.
type lane struct {
	inFlight chan packet
	// busyUntil is when the queue of a narrow link will be empty.
	busyUntil time.Time
}

func startLane(tun *os.File) *lane {
	l := &lane{inFlight: make(chan packet, 1<<15)}
	go func() {
		for p := range l.inFlight {
			time.Sleep(time.Until(p.arrival))
			must(tun.Write(p.content))
		}
	}()
	return l
}

// send drops a packet that finds the queue of a narrow link full.
func (l *lane) send(content []byte, narrow bool) {
	departure := time.Now()
	if narrow {
		wait := max(l.busyUntil.Sub(departure), 0)
		if wait > queueDepth {
			return
		}
		departure = departure.Add(wait + time.Duration(len(content))*time.Second/narrowRate)
		l.busyUntil = departure
	}
	l.inFlight <- packet{content: content, arrival: departure.Add(roundTrip / 2)}
}
