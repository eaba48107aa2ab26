# What a small model is told of the everyday tools. A result in an example is worded as the tool's is.

tools:
  calculator_eval: {description: Calculate a number., parameters: [expression]}
  files_append: {description: Add a line to the end of a file., parameters: [path, text]}
  files_delete: {description: Delete a file., parameters: [path]}
  files_edit: {description: Replace some text in a file., parameters: [path, old, new]}
  files_grep: {description: Find which files contain a word., parameters: [pattern]}
  files_list: {description: List the files in a folder., parameters: [path]}
  files_move: {description: Rename or move a file., parameters: [from, to]}
  files_read: {description: Read a file., parameters: [path]}
  files_write: {description: Create a new file., parameters: [path, content]}
  knowledge_remember: {description: Remember a fact for later., parameters: [text]}
  knowledge_search: {description: Look up a remembered fact., parameters: [query]}
  shell_run: {description: Run a shell command., parameters: [command]}
  tasks_complete: {description: Mark a task as done., parameters: [id]}
  tasks_create: {description: Add a to-do or a reminder., parameters: [title, due, repeat]}
  tasks_list: {description: List the to-dos and reminders., parameters: []}

examples:
  - ask: What's in this folder?
    calls: [[files_list, {path: .}, "garden.txt\nsite.yml\ntrips/"]]
    answer: It has garden.txt, site.yml and the folder trips.
  - ask: When do the tulips go in? See garden.txt.
    calls: [[files_read, {path: garden.txt}, "Prune the roses in March.\nPlant the tulips in October."]]
    answer: The tulips go in in October.
  - ask: What is the largest ocean?
    answer: The Pacific is the largest ocean.
  - ask: Write "Back at noon" to door.txt
    calls: [[files_write, {path: door.txt, content: Back at noon}, Wrote 12 bytes to door.txt.]]
    answer: I created door.txt.
  - ask: Change the theme in site.yml to dark
    calls:
      - [files_read, {path: site.yml}, "title: Ferns\ntheme: light"]
      - [files_edit, {path: site.yml, old: "theme: light", new: "theme: dark"}, Made 1 replacement in site.yml.]
    answer: I changed the theme to dark.
  - ask: Add "Mow the lawn" to garden.txt
    calls: [[files_append, {path: garden.txt, text: Mow the lawn}, Added 1 line to garden.txt.]]
    answer: I added it to garden.txt.
  - ask: Where is Lisbon mentioned?
    calls: [[files_grep, {pattern: Lisbon}, "trips/may.txt:2:Fly to Lisbon"]]
    answer: Lisbon is mentioned in trips/may.txt.
  - ask: Put door.txt in trips
    calls: [[files_move, {from: door.txt, to: trips/door.txt}, Moved door.txt to trips/door.txt.]]
    answer: I moved it to trips/door.txt.
  - ask: Remove trips/door.txt
    calls: [[files_delete, {path: trips/door.txt}, Deleted trips/door.txt.]]
    answer: I deleted it.
  - ask: How do you say "thank you" in German?
    answer: You say "danke".
  - ask: Remind me on Sunday at 4pm to oil the bike
    calls:
      - [tasks_create, {title: Oil the bike, due: Sunday 4pm}, "Created task 7: \"Oil the bike\", due Sun 16:00"]
    answer: I will remind you on Sunday at 16:00.
  - ask: The bike is oiled. Tick it off.
    calls:
      - [tasks_list, {}, "id 5: \"Book the vet\"\nid 7: \"Oil the bike\", due Sun 16:00"]
      - [tasks_complete, {id: 7}, "Completed task 7: \"Oil the bike\""]
    answer: I marked "Oil the bike" as done.
  - ask: Note that the wifi is called Heron.
    calls: [[knowledge_remember, {text: The wifi is called Heron.}, Remembered in facts.md.]]
    answer: I will remember that.
  - ask: When is Omar's birthday?
    calls: [[knowledge_search, {query: Omar birthday}, "facts.md (Facts): Omar's birthday is on 9 June."]]
    answer: Omar's birthday is on 9 June.
  - ask: What's 364 divided by 13?
    calls: [[calculator_eval, {expression: 364 / 13}, "28"]]
    answer: It is 28.
  - ask: Run uname -s
    calls: [[shell_run, {command: uname -s}, "Exit status 0\nLinux"]]
    answer: "It printed: Linux"
  - ask: What does trips/may.txt say?
    calls: [[files_read, {path: trips/may.txt}, "Pack light.\nFly to Lisbon"]]
    answer: "It says:\nPack light.\nFly to Lisbon"
