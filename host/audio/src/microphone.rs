//! The system's default microphone, through cpal.

use std::{
    fmt::Display,
    sync::mpsc::{self, Receiver, Sender},
    time::Duration,
};

use agentos_protocol::{Code, Failure};
use cpal::{
    Device, ErrorKind, FromSample, SampleFormat, SizedSample, Stream, StreamConfig,
    traits::{DeviceTrait, HostTrait, StreamTrait},
};

use crate::{HEARING_RATE, decode::mix, resample::Resampler};

/// A device that works delivers many times a second, even in silence.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

type Delivery = Result<Vec<f32>, Failure>;

/// Records until it is dropped. On some systems it must stay on the thread that opened it.
pub struct Microphone {
    _stream: Stream,
    deliveries: Receiver<Delivery>,
    channels: usize,
    resampler: Resampler,
}

impl Microphone {
    /// At the device's own rate, which every device takes.
    pub fn open() -> Result<Self, Failure> {
        let device = cpal::default_host().default_input_device();
        let device = device.ok_or_else(|| missing("the system has no input device"))?;
        let offered = device.default_input_config().map_err(missing)?;
        let resampler = Resampler::new(offered.sample_rate(), HEARING_RATE)?;
        let (channels, (sender, deliveries)) = (offered.channels().into(), mpsc::channel());
        let start = match offered.sample_format() {
            SampleFormat::I16 => start::<i16>,
            SampleFormat::I32 => start::<i32>,
            _ => start::<f32>,
        };
        let _stream = start(&device, offered.into(), sender).map_err(missing)?;
        Ok(Self { _stream, deliveries, channels, resampler })
    }

    /// Waits for the next samples.
    pub fn read(&mut self) -> Result<Vec<f32>, Failure> {
        let delivery = self.deliveries.recv_timeout(LONGEST_WAIT);
        let delivered = delivery.map_err(|_| missing("the device delivers nothing"))??;
        let mut samples = Vec::new();
        self.resampler.push(&mix(&delivered, self.channels), &mut samples).map(|()| samples)
    }
}

/// Sending fails only once the microphone is being dropped.
fn start<T: SizedSample>(
    device: &Device,
    config: StreamConfig,
    sender: Sender<Delivery>,
) -> Result<Stream, cpal::Error>
where
    f32: FromSample<T>,
{
    let errors = sender.clone();
    let deliver = move |samples: &[T], _: &_| {
        sender.send(Ok(samples.iter().map(|sample| sample.to_sample()).collect())).ok();
    };
    let report = move |error: cpal::Error| match error.kind() {
        ErrorKind::DeviceChanged | ErrorKind::Xrun | ErrorKind::RealtimeDenied => {}
        _ => drop(errors.send(Err(missing(error)))),
    };
    let stream = device.build_input_stream(config, deliver, report, None)?;
    stream.play().map(|()| stream)
}

fn missing(cause: impl Display) -> Failure {
    Failure::new(Code::UNAVAILABLE, format!("cpal: {cause}"))
}
