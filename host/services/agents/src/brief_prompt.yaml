# What a small model is told of the everyday tools.
#
# Each goes by a name that starts with what people ask for, since the model picks a tool by its first
# token. A result in an example is worded as the tool's is.

tools:
  - {name: read_file, tool: files_read, description: "Read a file, to answer any question about it.", parameters: [path]}
  - {name: list_folder, tool: files_list, description: List the files in a folder., parameters: [path]}
  - {name: search_files, tool: files_grep, description: Find which files contain a word., parameters: [pattern]}
  - {name: create_file, tool: files_write, description: Create a new file., parameters: [path, content], fixed: {overwrite: false}}
  - {name: replace_text, tool: files_edit, description: "Change, fix or replace text in a file.", parameters: [path, old, new]}
  - {name: append_line, tool: files_append, description: Add a line to the end of a file., parameters: [path, text]}
  - {name: move_or_rename, tool: files_move, description: Rename or move a file., parameters: [from, to]}
  - {name: delete_file, tool: files_delete, description: Delete a file., parameters: [path]}
  - {name: add_task_or_reminder, tool: tasks_create, description: Add a to-do or a reminder., parameters: [title], optional: [due, repeat]}
  - {name: show_tasks, tool: tasks_list, description: List the to-dos and reminders., parameters: []}
  - {name: complete_task, tool: tasks_complete, description: Mark a task as done., parameters: [title]}
  - {name: save_fact, tool: knowledge_remember, description: Remember a fact about the user., parameters: [text]}
  - {name: calculate, tool: calculator_eval, description: Do arithmetic with numbers., parameters: [expression]}
  - {name: run_command, tool: shell_run, description: Run a shell command., parameters: [command]}

examples:
  - ask: What's in this folder?
    calls: [[list_folder, {path: .}, "garden.txt\nsite.yml\ntrips/"]]
    answer: This folder has garden.txt, site.yml and the folder trips.
  - ask: Write "Back at noon" to door.txt
    calls: [[create_file, {path: door.txt, content: Back at noon}, Wrote 12 bytes to door.txt.]]
    answer: door.txt now says "Back at noon".
  - ask: I must remember to book the vet. Add that to my tasks.
    calls: [[add_task_or_reminder, {title: Book the vet}, "Created task 5: \"Book the vet\""]]
    answer: The task "Book the vet" is on your list.
  - ask: What is the largest ocean?
    answer: The Pacific is the largest ocean.
  - ask: What do I have to do?
    calls: [[show_tasks, {}, "id 5: \"Book the vet\"\nid 7: \"Oil the bike\", due Sun 16:00"]]
    answer: You have to book the vet, and to oil the bike on Sunday.
  - ask: The vet is booked. Tick it off.
    calls:
      - [complete_task, {title: vet}, "Completed task 5: \"Book the vet\""]
    answer: The task "Book the vet" is done.
  - ask: Note that the wifi is called Heron.
    calls: [[save_fact, {text: The wifi is called Heron.}, Remembered in facts.md.]]
    answer: Noted.
  - ask: What's 364 divided by 13?
    calls: [[calculate, {expression: 364 / 13}, "28"]]
    answer: 364 divided by 13 is 28.
  - ask: Run ./backup.sh
    calls: [[run_command, {command: ./backup.sh}, "Exit status 0\ncopied 3 files"]]
    answer: It printed "copied 3 files".
  - ask: Which of my files mentions Lisbon?
    calls: [[search_files, {pattern: Lisbon}, "trips/may.txt:2:Fly to Lisbon"]]
    answer: Lisbon is mentioned in trips/may.txt.
  - ask: Add compost to garden.txt
    calls: [[append_line, {path: garden.txt, text: compost}, Added 1 line to garden.txt.]]
    answer: garden.txt now ends with "compost".
  - ask: Put door.txt in trips
    calls: [[move_or_rename, {from: door.txt, to: trips/door.txt}, Moved door.txt to trips/door.txt.]]
    answer: door.txt is now trips/door.txt.
  - ask: Remove trips/door.txt
    calls: [[delete_file, {path: trips/door.txt}, Deleted trips/door.txt.]]
    answer: trips/door.txt is deleted.
  - ask: Translate "thank you" to German
    answer: Danke.
  - ask: Remind me to oil the bike on Sunday at 4pm
    calls:
      - [add_task_or_reminder, {title: Oil the bike, due: Sunday at 4pm}, "Created task 7: \"Oil the bike\", due Sun 16:00"]
    answer: The reminder is set for Sunday at 16:00.
  - ask: Change the theme in site.yml to dark
    calls:
      - [read_file, {path: site.yml}, "title: Ferns\ntheme: light"]
      - [replace_text, {path: site.yml, old: "theme: light", new: "theme: dark"}, Made 1 replacement in site.yml.]
    answer: The theme is now dark.
  - ask: When do the tulips go in? See garden.txt.
    calls: [[read_file, {path: garden.txt}, "Prune the roses in March.\nPlant the tulips in October."]]
    answer: The tulips go in in October.
