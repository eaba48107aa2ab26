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

use crate::{INPUT_SAMPLE_RATE, decode::downmix, resample::Resampler};

/// A device that works delivers many times a second, even in silence.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

type CaptureResult = Result<Vec<f32>, Failure>;

/// A capture stream that records until dropped. On some systems it must stay on the thread that
/// opened it.
pub struct Microphone {
    _stream: Stream,
    captures: Receiver<CaptureResult>,
    channels: usize,
    resampler: Resampler,
}

impl Microphone {
    /// Opens the default input device at its own sample rate, which every device supports.
    pub fn open() -> Result<Self, Failure> {
        let device = cpal::default_host().default_input_device();
        let device = device.ok_or_else(|| unavailable("the system has no input device"))?;
        let offered = device.default_input_config().map_err(unavailable)?;
        let resampler = Resampler::new(offered.sample_rate(), INPUT_SAMPLE_RATE)?;
        let channels = offered.channels().into();
        let (sender, captures) = mpsc::channel();
        let start = match offered.sample_format() {
            SampleFormat::I16 => start::<i16>,
            SampleFormat::I32 => start::<i32>,
            _ => start::<f32>,
        };
        let _stream = start(&device, offered.into(), sender).map_err(unavailable)?;
        Ok(Self { _stream, captures, channels, resampler })
    }

    /// Waits for the next samples.
    pub fn read(&mut self) -> Result<Vec<f32>, Failure> {
        let capture = self.captures.recv_timeout(READ_TIMEOUT);
        let interleaved = capture.map_err(|_| unavailable("the device delivers nothing"))??;
        let mut samples = Vec::new();
        self.resampler.push(&downmix(&interleaved, self.channels), &mut samples).map(|()| samples)
    }
}

/// Starts the capture stream. Sending fails only once the microphone is being dropped.
fn start<T: SizedSample>(
    device: &Device,
    config: StreamConfig,
    sender: Sender<CaptureResult>,
) -> Result<Stream, cpal::Error>
where
    f32: FromSample<T>,
{
    let errors = sender.clone();
    let on_data = move |samples: &[T], _: &_| {
        sender.send(Ok(samples.iter().map(|sample| sample.to_sample()).collect())).ok();
    };
    let on_error = move |error: cpal::Error| match error.kind() {
        ErrorKind::DeviceChanged | ErrorKind::Xrun | ErrorKind::RealtimeDenied => {}
        _ => drop(errors.send(Err(unavailable(error)))),
    };
    let stream = device.build_input_stream(config, on_data, on_error, None)?;
    stream.play().map(|()| stream)
}

fn unavailable(cause: impl Display) -> Failure {
    Failure::new(Code::UNAVAILABLE, format!("cpal: {cause}"))
}
