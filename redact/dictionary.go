package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A dictionary distinguishes the words of error messages and notes from values.
type dictionary map[string]wordClass

type wordClass uint16

const (
	statusWord   wordClass = 1 << iota // describes a value, as "expired" does, and is never one
	linkWord                           // joins a value to its label, as "is" does
	fillerWord                         // may stand between a linking word and the value
	preposition                        // starts a phrase about the label
	conjunction                        // starts the next clause
	commonWord                         // any other everyday word
	weakPassword                       // an everyday word that people also use as a password
	givenName                          // a given name

	connective = linkWord | preposition | conjunction
)

func newDictionary() dictionary {
	d := dictionary{}
	for class, words := range map[wordClass]string{
		statusWord: statusWords, linkWord: linkWords, fillerWord: fillerWords, preposition: prepositions,
		conjunction: conjunctions, commonWord: commonWords, weakPassword: weakPasswords, givenName: givenNames,
	} {
		for word := range strings.FieldsSeq(words) {
			d[word] |= class
		}
	}
	return d
}

// is reports whether the word, in any case, is of one of the classes.
func (d dictionary) is(word string, classes wordClass) bool {
	var buf [48]byte
	if len(word) > 36 {
		return false
	}
	lower := buf[:0]
	for _, r := range word {
		if r == 'ё' {
			r = 'е'
		}
		lower = utf8.AppendRune(lower, unicode.ToLower(r))
	}
	return d[string(lower)]&classes != 0
}

// isOrdinaryWord reports whether v, a word or a compound, reads as ordinary language.
func (d dictionary) isOrdinaryWord(v string) bool {
	if d.is(v, ^givenName) || strings.ContainsAny(v, "/'.") {
		return true
	}
	if n := strings.LastIndexAny(v, "-_"); n > 0 {
		return strings.Count(v, "-")+strings.Count(v, "_") < 2 || d.isMessage(v)
	}
	// Russian prose inflects too richly to list, and passwords are seldom typed in Cyrillic.
	return v[0] >= utf8.RuneSelf || d.isMessage(v) || allIn(v, uppers) && len(v) <= 5 || adverb(v) ||
		hasAnySuffix(v, "ed", "ing", "tion", "tions", "sion", "ment", "able", "ible", "ive", "ous", "ity", "less", "ful", "ent", "ure", "ical", "ware")
}

func adverb(word string) bool {
	return strings.HasSuffix(word, "ly") && !hasAnySuffix(word, "rfly", "nfly", "jelly", "belly", "lily", "family")
}

// participle reports whether the word ends as a verb or an adjective does, such as "expired".
func participle(word string) bool {
	return len(word) > 6 && hasAnySuffix(word, "ated", "ired", "ised", "ized", "pted", "cted", "ified",
		"ён", "ен", "ан", "ят", "но", "ся", "ый", "ий", "ой", "ая", "ое", "те", "ть", "ет", "ит", "ут", "ют", "ил", "ал", "ли")
}

// isMessage reports whether v is a few words about a value, such as "must not be empty" or invalid_grant.
func (d dictionary) isMessage(v string) bool {
	var known, all int
	var stated bool
	v = ahead(v, 0)
	for i := 0; i < len(v); {
		end := lettersEnd(v, i)
		if end == i {
			if figure := digits[v[i]] && strings.Contains(v, " "); !figure && !oneOf(v[i], " _-.,:'()") {
				return false
			}
			i++
			continue
		}
		for hump := i + 1; hump < end; hump++ {
			if uppers[v[hump]] && lowers[v[hump-1]] {
				end = hump
			}
		}
		all++
		if d.is(v[i:end], ^(givenName | weakPassword)) {
			known++
			stated = stated || d.is(v[i:end], statusWord)
		}
		i = end
	}
	return stated && known*2 >= all || all > 0 && known == all && (all == 1 || strings.Contains(v, " "))
}

// isPersonName reports whether a run of capitalised words is recognisably a person's name.
func (d dictionary) isPersonName(v string) bool {
	words, known := 0, false
	for word := range strings.FieldsSeq(v) {
		words++
		known = known || d.is(strings.TrimSuffix(word, "."), givenName) ||
			hasAnySuffix(word, "вич", "вна", "ична", "ов", "ев", "ёв", "ова", "ева", "ёва", "ин", "ина", "ский", "ская", "енко", "ov", "ova")
	}
	return known && words >= 2
}

const (
	statusWords = `true false yes no null nil none undefined empty blank unset missing absent required optional
		invalid valid incorrect wrong bad expired revoked rejected denied refused forbidden unauthorized failed
		failure error unknown unavailable unchanged changed rotated reset disabled enabled ok n/a not must cannot
		redacted hidden masked omitted filtered present provided set mismatch malformed timeout string str
		да нет не пусто пустой отсутствует неверный неверен истек просрочен отозван скрыт скрыто обязателен недействителен`
	linkWords   = `is was be to as becomes became remains reads equals = := - – — -> => → est ist lautet es это равен был будет стал на`
	fillerWords = `now still currently probably just simply actually set been has value used provided given
		supplied sent received should would указан указали тоже теперь такой следующий сейчас прежний`
	prepositions = `for of from in on at with by into under via about per without after before
		для от к из в во с со по у под через без после до при`
	conjunctions = `and but or so because which that then if when while though и но а или что если когда`
	commonWords  = `a an the this these those it its he she they we you i my our your their his her me us them there here
		all any some each every both either neither other another same such only also too very more most less much many few
		one two three four five six seven eight nine ten twelve weeks months years first second third last next new old own again already yet ever never always often once twice
		where what who how why whether than until since up down out off over back away elsewhere somewhere anywhere nowhere
		inside outside above below behind between within near like unlike against across along around through
		am do does did done have had can could may might shall should will would need needs get gets got go goes gone
		make made take taken give keep kept know known see seen ask use uses try retry say says said tell told send put
		read write written run work works fail fails look looks seem seems come came find found lost leave left hold held
		live lives stay stays match matches contain contains expire expires require requires exceed exceeds differ differs
		change changes update rotate check verify enter type paste copy share store save show shown hide open close
		lack lacks meet meets start starts end ends stop sit sits belong belongs appear appears exist exists help wait
		good fine right correct weak strong short long stale fresh safe unsafe secure insecure clear plain simple easy hard
		ready due dead broken stolen forgotten chosen random unique private public sensitive mandatory necessary temporary
		current previous original final default different similar available active inactive legacy unusable okay case
		today tomorrow yesterday soon later early late overdue obsolete corrupt illegal unexpected unsupported unable
		auth authentication authorization login logon logins sign access permission permissions account accounts user users
		username name email phone key keys token tokens code hash salt field fields file files path folder vault manager
		policy policies rule rules length strength complexity history age expiry prompt form page screen link input entry
		recovery database db server service host client system network connection context deadline request response
		header body status state message text line value values variable env config option flag argument parameter
		step attempt attempts limit time date day days hour hours minute minutes character characters letter digit number
		problem issue ticket order team owner customer support helpdesk operator person data record records list format
		dial post exit signal resource object method operation internal remote local lookup parse syntax end eof
		support login-based grant scope prod production staging dev api url http https tcp ssh sql ldap sso mfa tls
		whatever whichever wherever somewhat rather quite almost enough indeed maybe perhaps else anymore anyone someone
		nobody alright great perfect best better worse worst easy tricky complex simple fake dummy real bogus junk garbage
		gibberish numeric alphanumeric lowercase uppercase visible plaintext cleartext ciphertext automatic manual static
		dynamic permanent constant standard generic special specific separate distinct equal intact whole complete
		incomplete partial unclear uncertain unsure unfit idle busy free full live frozen gone written shown drawn
		thrown taken given built kept cut shut split stuck overdue tonight monday tuesday wednesday thursday friday
		saturday sunday week month year morning evening afternoon night online offline upstream downstream onsite
		cause culprit blocker reason fault bug fix answer question thing part piece way place point
		whitespace newline identical outdated well string strings bytes output outputs
		please thanks sorry instead anyway however therefore otherwise nothing something anything everything
		mine yours hers ours theirs
		minimum maximum least size blocked locked inappropriate stdin terminal keychain bitwarden lastpass keepass
		ошибка доступ запрещен отказано должен может поле требуется указан задан найден удалось слишком короткий`
	weakPasswords = `password secret admin root test guest postgres changeme welcome master default pass`
	givenNames    = `mr mrs ms dr aaron adam ahmed aisha alan albert alex alexander alexandra alexei alexey ali alice alicia amanda
		amelia amy ana andrea andrei andrew andrey angela ann anna anne anthony antonio arjun ashley ava barbara ben
		benjamin betty bob brandon brian carlos carmen carol caroline catherine charles charlotte chen chloe chris
		christina christine christopher claire daniel david deborah dennis diana diego dmitri dmitry donald donna dorothy
		edward ekaterina elena elizabeth ella emily emma eric erik ethan eva evelyn fatima francesco frank gary george
		giulia grace hannah hans harper harry helen henry hiroshi ian igor irina isabella ivan jack jacob james jan jane
		janet jason jean jeffrey jennifer jessica joe john jonathan jorge jose josé joseph joshua juan julia julie justin
		karen kate katherine kelly kenneth kevin kimberly klaus lars laura lauren lei leo li liam linda lisa lucas lucy
		luis lukas marco margaret maria maría marie mark marta martin mary mason matthew max megan mei melissa mia michael
		michelle miguel mike mikhail mohamed mohammed muhammad nancy natalia nathan nicholas nicole nina noah olga oliver
		olivia omar oscar pablo patricia patrick paul pavel pedro peter pierre priya rachel rahul raj rebecca richard
		robert ronald rosa ruth ryan sam samantha samuel sandra sara sarah scott sean sergei sergey sharon simon sofia
		sophia sophie stefan stephanie stephen steve steven susan tatiana thomas tim timothy tom victor victoria vladimir
		wei william yuki yusuf
		александр алексей анастасия андрей анна виктор владимир дарья дмитрий евгений екатерина елена иван игорь ирина
		максим марина мария михаил наталья николай олег ольга павел петр светлана сергей татьяна юлия юрий`
)
