//! Routes requests to the listener, the speech output and speaker identification.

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

use crate::{listener::Listener, programs::ProgramKind, speech_output::SpeechOutput};

/// The voice service, which opens no device and loads no model until it is asked to.
pub struct Voice {
    pub(crate) home: Home,
    pub(crate) speech_output: Arc<SpeechOutput>,
    pub(crate) listener: Mutex<Option<Arc<Listener>>>,
    /// The deadline for a message to follow a bare wake phrase, in seconds of the source's audio.
    pub(crate) awake_until: Mutex<Option<f64>>,
    /// The last failure to speak that was reported.
    pub(crate) speech_failure: Arc<Mutex<Option<Failure>>>,
    /// Ends the recorder and the player.
    pub(crate) stopping: CancellationToken,
}

impl Voice {
    /// Creates the service, which needs the models service, and for [`AnswerAloud`] the workspace
    /// service.
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            speech_output: SpeechOutput::new(home).into(),
            listener: Mutex::default(),
            awake_until: Mutex::default(),
            speech_failure: Arc::default(),
            stopping: CancellationToken::new(),
        }
    }

    pub(crate) fn config(&self) -> &config::Voice {
        &self.home.config().voice
    }

    pub(crate) fn listener(&self) -> Result<Arc<Listener>, Failure> {
        self.listener.lock().clone().ok_or_else(|| Failure::failed("nothing is being listened to"))
    }

    /// Serves a request whose handler is dropped on cancellation, and so must leave nothing half
    /// done.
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
            Ok([ProgramKind::Record, ProgramKind::Speak, ProgramKind::Play]
                .map(|kind| kind.check(it.config()))
                .into())
        });
        self.serve(tasks, |it, request: Listen, context| async move {
            it.listen(request, &context).await
        });
        self.serve(tasks, |it, AwaitUtterance, _| async move { it.listener()?.wait().await });
        self.serve(tasks, |it, TakeTranscript, context| async move {
            it.take_transcript(&context).await
        });
        self.serve(tasks, |it, control: ListenerControl, _| async move {
            if matches!(control, ListenerControl::Interrupt | ListenerControl::Push) {
                it.speech_output.interrupt();
            }
            Ok(it.listener()?.control(control))
        });
        tasks.serve(&self, |it, AnswerAloud(message), context| async move {
            it.answer_aloud(message, &context).await
        });
        tasks.serve(&self, |it, FinishSpeaking, context| async move {
            it.speech_output.finish(&context).await;
            Ok(())
        });
        Ok(())
    }

    async fn stop(&self) {
        self.stopping.cancel();
    }
}
