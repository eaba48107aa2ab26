//! The sandbox's own loopback, and what listens on the machine's.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Seek},
    net::{IpAddr, SocketAddr},
    os::fd::AsRawFd,
    time::{Duration, Instant},
};

use rustix::net::{AddressFamily, SocketType, bind, socket, sockopt::set_socket_reuseaddr};

/// The state of a listening socket in the kernel's tables, which list those first.
const LISTENING: &str = "0A";
/// Reading the tables takes the kernel milliseconds, and a test suite connects thousands of times.
const REFRESH_INTERVAL: Duration = Duration::from_millis(250);

#[allow(unsafe_code)]
pub(super) fn bring_up() -> io::Result<()> {
    let handle = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeros are a valid request, its name stays terminated, and it outlives the call.
    nix::errno::Errno::result(unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(handle.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    })?;
    // Without it, only the ports from 1024 up can be used.
    fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0").ok();
    Ok(())
}

/// Returns whether something in the sandbox listens at `address`.
pub(super) fn is_taken(address: SocketAddr) -> bool {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let probe = socket(family, SocketType::STREAM, None);
    probe.and_then(|it| set_socket_reuseaddr(&it, true).and_then(|()| bind(&it, &address))).is_err()
}

/// The addresses at which servers outside the sandbox listen.
pub(super) struct HostListeners {
    tables: Vec<File>,
    addresses: Vec<SocketAddr>,
    read_at: Option<Instant>,
}

impl HostListeners {
    /// Opens the kernel's tables, which go on showing the network that they were opened in.
    pub(super) fn open() -> Self {
        let tables =
            ["/proc/net/tcp", "/proc/net/tcp6"].iter().filter_map(|it| File::open(it).ok());
        Self { tables: tables.collect(), addresses: Vec::new(), read_at: None }
    }

    pub(super) fn has(&mut self, wanted: SocketAddr) -> bool {
        if self.read_at.is_none_or(|time| time.elapsed() > REFRESH_INTERVAL) {
            self.addresses.clear();
            for mut table in &self.tables {
                table.rewind().ok();
                let lines = BufReader::new(table).lines().skip(1).map_while(Result::ok);
                self.addresses.extend(lines.map_while(|line| listening_address(&line)));
            }
            self.read_at = Some(Instant::now());
        }
        let covers = |ip: IpAddr| {
            ip == wanted.ip() || (ip.is_unspecified() && (ip.is_ipv6() || wanted.is_ipv4()))
        };
        self.addresses.iter().any(|it| it.port() == wanted.port() && covers(it.ip()))
    }
}

fn listening_address(line: &str) -> Option<SocketAddr> {
    let mut fields = line.split_whitespace().skip(1);
    let (address, port) = fields.next()?.split_once(':')?;
    fields.nth(1).filter(|state| *state == LISTENING)?;
    // The address is printed as 32-bit words, in the machine's byte order.
    let word =
        |start| Some(u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..address.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = match <[u8; 16]>::try_from(&bytes[..]) {
        Ok(octets) => IpAddr::from(octets).to_canonical(),
        Err(_) => IpAddr::from(*bytes.first_chunk::<4>()?),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}
