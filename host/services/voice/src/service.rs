//! Connects requests to the ears, the mouth and the speakers.

use std::sync::Arc;

use agentos_bus::{Context, Service, Tasks};
use agentos_home::{Home, config};
use agentos_protocol::{
    Failure, Request,
    voice::{
        AnswerAloud, AwaitUtterance, CheckPrograms, Enroll, FinishSpeaking, IdentifyFile,
        ListSpeakers, Listen, ListenerControl, RemoveSpeaker, Speak, TakeTranscript,
        TranscribeFile,
    },
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{ears::Ears, mouth::Mouth, programs::Job};

/// The service. It opens no device and loads no model until it is asked to.
pub struct Voice {
    pub(crate) home: Home,
    pub(crate) mouth: Arc<Mouth>,
    pub(crate) ears: Mutex<Option<Arc<Ears>>>,
    /// After the wake phrase alone, in seconds of the source's sound.
    pub(crate) awake_until: Mutex<Option<f64>>,
    /// The last that was reported.
    pub(crate) speech_failure: Arc<Mutex<Option<Failure>>>,
    /// Ends the recorder and the player.
    pub(crate) stopping: CancellationToken,
}

impl Voice {
    /// It needs the models service, and for [`AnswerAloud`] the workspace service.
    pub fn new(home: &Home) -> Self {
        let (ears, awake_until, speech_failure, stopping) = Default::default();
        let (home, mouth) = (home.clone(), Mouth::new(home).into());
        Self { home, mouth, ears, awake_until, speech_failure, stopping }
    }

    pub(crate) fn config(&self) -> &config::Voice {
        &self.home.config().voice
    }

    pub(crate) fn ears(&self) -> Result<Arc<Ears>, Failure> {
        self.ears.lock().clone().ok_or_else(|| Failure::failed("nothing is being listened to"))
    }

    /// For work that leaves nothing half done when it is dropped.
    fn serve<R: Request, F: Future<Output = Result<R::Reply, Failure>> + Send + 'static>(
        self: &Arc<Self>,
        tasks: &mut Tasks,
        handler: impl Fn(Arc<Self>, R, Context) -> F + Send + 'static,
    ) {
        tasks.serve(self, move |voice, request, context| {
            let work = handler(voice, request, context.clone());
            async move { context.until_cancelled(work).await? }
        });
    }
}

#[async_trait::async_trait]
impl Service for Voice {
    fn name(&self) -> &'static str {
        "voice"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        self.serve(tasks, |it, TranscribeFile(path), context| async move {
            it.transcribe(path, &context).await
        });
        self.serve(tasks, |it, IdentifyFile(path), context| async move {
            it.identify_file(path, &context).await
        });
        self.serve(tasks, |it, request: Enroll, context| async move {
            it.enroll(request, &context).await
        });
        self.serve(
            tasks,
            |it, ListSpeakers, context| async move { it.list_speakers(&context).await },
        );
        self.serve(
            tasks,
            |it, RemoveSpeaker(name), _| async move { it.remove_speaker(&name).await },
        );
        self.serve(
            tasks,
            |it, request: Speak, context| async move { it.say(request, &context).await },
        );
        self.serve(tasks, |it, CheckPrograms, _| async move {
            Ok([Job::Record, Job::Speak, Job::Play].map(|job| job.check(it.config())).into())
        });
        self.serve(tasks, |it, request: Listen, context| async move {
            it.listen(request, &context).await
        });
        self.serve(tasks, |it, AwaitUtterance, _| async move { it.ears()?.wait().await });
        self.serve(
            tasks,
            |it, TakeTranscript, context| async move { it.understand(&context).await },
        );
        self.serve(tasks, |it, control: ListenerControl, _| async move {
            if matches!(control, ListenerControl::Interrupt | ListenerControl::Push) {
                it.mouth.interrupt();
            }
            Ok(it.ears()?.control(control))
        });
        tasks.serve(&self, |it, AnswerAloud(message), context| async move {
            it.answer(message, &context).await
        });
        tasks.serve(&self, |it, FinishSpeaking, context| async move {
            it.mouth.finish(&context).await;
            Ok(())
        });
        Ok(())
    }

    async fn stop(&self) {
        self.stopping.cancel();
    }
}
