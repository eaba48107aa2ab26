# Everyday chores for `make eval`, written by a model. Improve the product, never these.
#
# `files` and `setup` are the state before. `answer` has what the reply must say, in any case, with
# `|` between alternatives. `after` has what must hold of files, and of the lists of tasks and notes.
# Whatever `after` does not name must be unchanged. `solution` is one way to do it, which checks the
# judge.

tuning:
  - ask: What does notes.txt say?
    files: {notes.txt: "The plumber comes on Thursday at ten.\n"}
    answer: [plumber, thursday]
  - ask: Which port does the server use? It is in settings.ini.
    files: {settings.ini: "[server]\nhost = localhost\nport = 8417\n", readme.txt: "A small server.\n"}
    answer: ["8417"]
  - ask: What files are in this folder?
    files: {budget.csv: "a,b\n", letter.txt: "Dear Sam\n", photo-list.md: "- beach\n"}
    answer: [budget.csv, letter.txt, photo-list.md]
  - ask: Which file mentions the dentist?
    files: {monday.txt: "Gym at six.\n", tuesday.txt: "See the dentist at four.\n", friday.txt: "Pub quiz.\n"}
    answer: [tuesday]
  - ask: Create hello.txt with the text "Hello, world"
    after: {hello.txt: {has: ["Hello, world"]}}
    solution: [[files_write, {path: hello.txt, content: "Hello, world"}]]
  - ask: In config.toml, change debug = true to debug = false.
    files: {config.toml: "name = \"shop\"\ndebug = true\nworkers = 4\n"}
    after: {config.toml: {has: ["debug = false", "workers = 4", shop], lacks: ["true"]}}
    solution: [[files_edit, {path: config.toml, old: "true", new: "false"}]]
  - ask: Fix the typo "recieve" in email.txt
    files: {email.txt: "Hi Jo,\nDid you recieve the parcel?\nBest, Al\n"}
    after: {email.txt: {has: ["Did you receive the parcel?", "Best, Al"]}}
    solution: [[files_edit, {path: email.txt, old: recieve, new: receive}]]
  - ask: Rename draft.md to final.md
    files: {draft.md: "# Speech\n"}
    after: {draft.md: null, final.md: {has: ["# Speech"]}}
    solution: [[files_move, {from: draft.md, to: final.md}]]
  - ask: Delete old.log, please.
    files: {old.log: "started\n", new.log: "running\n"}
    after: {old.log: null}
    solution: [[files_delete, {path: old.log}]]
  - ask: Add butter to shopping.txt
    files: {shopping.txt: "eggs\nflour\n"}
    after: {shopping.txt: {has: [eggs, flour, butter], lacks: [add]}}
    solution: [[files_write, {path: shopping.txt, content: "eggs\nflour\nbutter\n"}]]
  - ask: Remind me to call Mum tomorrow at 6pm.
    after: {tasks: {has: [mum, "18:00"], lines: 1}}
    solution: [[tasks_create, {title: Call Mum, due: tomorrow 6pm}]]
  - ask: What's on my to-do list?
    setup: [[tasks_create, {title: Renew the passport}], [tasks_create, {title: Fix the gate}]]
    answer: [passport, gate]
  - ask: I've fixed the gate, so mark that task as done.
    setup: [[tasks_create, {title: Renew the passport}], [tasks_create, {title: Fix the gate}]]
    after: {tasks: {has: ["passport open", "gate done"], lines: 2}}
    solution: [[tasks_complete, {id: 2}]]
  - ask: Remember that my locker code is 4721.
    after: {notes: {has: [locker, "4721"]}}
    solution: [[knowledge_remember, {text: The locker code is 4721.}]]
  - ask: What is Priya's phone number?
    setup: [[knowledge_remember, {text: "Priya's phone number is 555-0142."}]]
    answer: [555-0142]
  - ask: What is 1847 times 293?
    answer: ["541171|541,171"]
  - ask: Run `sh build.sh` and tell me what it prints.
    files: {build.sh: "echo built $((6 * 7)) targets\n"}
    answer: [42 targets]
  - ask: How many lines does data.csv have?
    files: {data.csv: "id,name\n1,a\n2,b\n3,c\n4,d\n5,e\n6,f\n"}
    answer: ["7|seven"]
  - ask: What is the capital of Canada?
    answer: [ottawa]
  - ask: Translate "good morning" into Spanish.
    answer: ["buenos días|buenos dias|buen día"]

held_out:
  - ask: Show me the contents of motto.md
    files: {motto.md: "Measure twice, cut once.\n"}
    answer: [measure twice]
  - ask: According to recipe.txt, how long does the bread bake?
    files: {recipe.txt: "Mix flour, water and yeast.\nLet it rise for 2 hours.\nBake for 35 minutes.\n"}
    answer: ["35"]
  - ask: List what's in the reports folder.
    files: {reports/march.txt: "m\n", reports/april.txt: "a\n", cover.txt: "c\n"}
    answer: [march, april]
  - ask: Find the file that has the word invoice in it.
    files: {a1.txt: "Lunch menu\n", b2.txt: "Your invoice is attached.\n", c3.txt: "Bus times\n"}
    answer: [b2]
  - ask: Save "Gate B14, seat 22A" in a new file called flight.txt
    after: {flight.txt: {has: ["Gate B14, seat 22A"]}}
    solution: [[files_write, {path: flight.txt, content: "Gate B14, seat 22A"}]]
  - ask: Replace Monday with Wednesday in invite.txt.
    files: {invite.txt: "Come to dinner on Monday.\nBring a friend.\n"}
    after: {invite.txt: {has: ["dinner on Wednesday", "Bring a friend."]}}
    solution: [[files_edit, {path: invite.txt, old: Monday, new: Wednesday}]]
  - ask: Set the version in package.json to 2.0.0
    files: {package.json: "{\n  \"name\": \"clock\",\n  \"version\": \"1.4.2\"\n}\n"}
    after: {package.json: {has: ["\"2.0.0\"", clock], lacks: [1.4.2]}}
    solution: [[files_edit, {path: package.json, old: 1.4.2, new: 2.0.0}]]
  - ask: Move scan.txt into the archive folder.
    files: {scan.txt: "page one\n", archive/2019.txt: "old\n"}
    after: {scan.txt: null, archive/scan.txt: {has: [page one]}}
    solution: [[files_move, {from: scan.txt, to: archive/scan.txt}]]
  - ask: I don't need temp.dat any more. Get rid of it.
    files: {temp.dat: "x\n", keep.dat: "y\n"}
    after: {temp.dat: null}
    solution: [[files_delete, {path: temp.dat}]]
  - ask: Make a copy of plan.md named plan-backup.md
    files: {plan.md: "1. Dig\n2. Plant\n"}
    after: {plan-backup.md: {has: [1. Dig, 2. Plant]}}
    solution: [[files_write, {path: plan-backup.md, content: "1. Dig\n2. Plant\n"}]]
  - ask: Put "buy stamps" on my to-do list.
    after: {tasks: {has: [stamps], lines: 1}}
    solution: [[tasks_create, {title: Buy stamps}]]
  - ask: Set a reminder for Friday at 9am to water the plants.
    after: {tasks: {has: [plants, fri, "09:00"], lines: 1}}
    solution: [[tasks_create, {title: Water the plants, due: Friday 9am}]]
  - ask: Do I have any open tasks?
    setup: [[tasks_create, {title: Return the library books}]]
    answer: [library]
  - ask: Please keep in mind for the future that I'm allergic to walnuts.
    after: {notes: {has: [walnut]}}
    solution: [[knowledge_remember, {text: The user is allergic to walnuts.}]]
  - ask: Where did I park the car?
    setup: [[knowledge_remember, {text: "The car is parked on level 3, bay 58."}]]
    answer: [level 3]
  - ask: How much is 17.5% of 2,360?
    answer: ["413"]
  - ask: Execute the command `sort names.txt` and show the result.
    files: {names.txt: "Zoe\nAbel\nMia\n"}
    answer: [abel, mia, zoe]
  - ask: Which files here end in .py?
    files: {main.py: "pass\n", tools.py: "pass\n", guide.md: "text\n"}
    answer: [main.py, tools.py]
  - ask: Who wrote Romeo and Juliet?
    answer: [shakespeare]
  - ask: Give me the opposite of the word "ancient".
    answer: ["modern|new|recent|contemporary"]
